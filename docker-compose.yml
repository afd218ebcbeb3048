# Host networking throughout: a bridge's NAT would be measured along with the server.
x-common: &common
  image: layerbench
  pull_policy: build
  build:
    context: .
    network: host
    args:
      BASE_IMAGE: ${BASE_IMAGE:-debian:12-slim}
  network_mode: host
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-harness: &harness
  <<: *common
  profiles: [measure] # So that `docker compose up` starts only the servers.
  init: true
  cap_add: [DAC_OVERRIDE] # To write to the results folder, whoever owns it.
  volumes: ["${RESULTS:-./results}:/results"]

services:
  bench:
    <<: *harness
    entrypoint: [layerbench, ladder, --json, ladder.json, --html, ladder.html]
    command: [--profile, plaintext]

  gate:
    <<: *harness
    entrypoint: [layerbench, gate, --json, gate.json, --html, gate.html]
    command: [--budgets, /usr/share/layerbench/profiles/budgets/layers.toml]

  echo:
    <<: *common
    user: nobody
    command: [layerbench-server, echo, --port, "8081"]

  preformatted:
    <<: *common
    user: nobody
    command: [layerbench-server, preformatted, --port, "8082"]

  beast:
    <<: *common
    user: nobody
    command: [layerbench-server, beast, --port, "8083"]

  app:
    <<: *common
    user: nobody
    command: [layerbench-server, app, --port, "8084"]

  stock:
    <<: *common
    user: nobody
    command: [layerbench-server, stock, --port, "8085"]

  nghttp2:
    <<: *common
    user: nobody
    command: [layerbench-server, nghttp2, --port, "8086"]
