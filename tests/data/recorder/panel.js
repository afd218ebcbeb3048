// Has the page shop for a while, and then uploads the network panel's own HAR file to the page's server.
const inPage = (code) => new Promise((done) => chrome.devtools.inspectedWindow.eval(code, done));
const archive = () => new Promise((done) => chrome.devtools.network.getHAR(done));
const pause = () => new Promise((done) => setTimeout(done, 200));
const has = (log, path) => log.entries.some((entry) => entry.request.url.endsWith(path));

async function record() {
  while (!has(await archive(), "/items/1")) {
    await inPage(`void fetch("/items/1")`);
    await pause();
  }
  await inPage(`void (async () => {
    document.cookie = "session=hunter2";
    const read = async (path, options) => (await fetch(path, options)).text();
    for (let id = 2; id <= 9; id++) await read("/items/" + id, { headers: { Authorization: "Bearer hunter2" } });
    await read("/orders", { method: "POST", body: '{"item": 7}' });
    await read("/search?q=thé vert");
  })()`);
  while (!has(await archive(), "vert")) await pause();
  const file = JSON.stringify({ log: await archive() }, null, 2);
  await inPage(`void fetch("/saved/shop.har", { method: "PUT", body: ${JSON.stringify(file)} })`);
}

record();
