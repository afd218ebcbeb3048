# Add to .gitlab-ci.yml, and set the variable LAYERBENCH_URL to where layerbench is cloned from.
layerbench:
  image: debian:12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  cache:
    key: layerbench
    paths: [.layerbench/installed]
    when: always
  script:
    - apt-get update -qq && apt-get install -y -qq git # And what your own build needs.
    - git clone --depth 1 "$LAYERBENCH_URL" .layerbench/source
    - .layerbench/source/action/install into .layerbench/installed
    # The first is set in a pipeline for merged results.
    - export BASE_COMMIT=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - PATH="$PWD/.layerbench/installed/bin:$PATH" .layerbench/source/action/measure layerbench-reports
  artifacts:
    when: always
    expose_as: layerbench
    paths: [layerbench-reports/]
