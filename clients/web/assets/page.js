// Fetches pages with the credential, and patches them in place when the server says that they have changed.
// The server renders everything; this knows nothing of sets or clusters.

const byLink = document.documentElement.dataset.signIn === "link";
// Unlike cookies, both belong to one port. A link's secret ends with its server, and a token with the last tab.
const store = byLink ? localStorage : sessionStorage;
const tabs = new BroadcastChannel("capstan");
const trusted = globalThis.trustedTypes?.createPolicy("pages", { createHTML: (text) => text });
const parse = (text) => new DOMParser().parseFromString(trusted?.createHTML(text) ?? text, "text/html");
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const page = () => document.getElementById("page");
const SILENCE = 12_000;
const REFRESH = 30_000;

let news = null; // the last event of the server's stream
let heard = Date.now();
let shown = Date.now();
let loading = null; // aborts the request for a page that is under way
let acting = false;

function call(url, options = {}) {
  const secret = store.getItem("secret");
  return fetch(url, { ...options, headers: secret ? { authorization: `Bearer ${secret}` } : {} });
}

function say(text) {
  const banner = document.getElementById("touch");
  if (banner.textContent !== text) banner.textContent = text;
}

function lose() {
  news = null;
  const time = new Date(heard).toLocaleTimeString();
  say(`Lost touch with Capstan at ${time}. What you see may be out of date. Trying again…`);
}

// Patching keeps what is the reader's: focus, scrolling, what they have typed, unfolded or loaded.

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.hasAttribute("data-kept") && fresh.hasAttribute("data-kept")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  // A form that acts is never turned into one that does something else.
  const key = (node) => node.id || (node.method === "post" && node.getAttribute("action")) || "";
  const wanted = new Set([...fresh.childNodes].map(key));
  for (const node of [...old.childNodes]) if (key(node) && !wanted.has(key(node))) node.remove();
  const keyed = new Map([...old.childNodes].filter(key).map((node) => [key(node), node]));
  let next = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    const match = key(node) ? keyed.get(key(node)) : next && !key(next) && next;
    keyed.delete(key(node));
    if (!match || match.nodeName !== node.nodeName) {
      old.insertBefore(node, next);
      continue;
    }
    if (match === next) next = next.nextSibling;
    else old.insertBefore(match, next);
    patch(match, node);
  }
  while (next) {
    const gone = next;
    next = next.nextSibling;
    gone.remove();
  }
}

// `how` is "refresh" for the same page, "filter" for a search that is being typed, "visit" or "return".
async function load(url, how, method = "GET") {
  loading?.abort();
  const own = (loading = new AbortController());
  document.documentElement.classList.toggle("loading", how !== "refresh");
  try {
    const response = await call(url, { method, signal: own.signal });
    const fresh = parse(await response.text());
    const content = fresh.getElementById("page");
    if (!content) throw new Error(`${response.status} ${fresh.body.textContent.slice(0, 200)}`);
    if (response.status === 401 && !byLink) store.removeItem("secret");
    const address = new URL(content.dataset.address ?? response.url, location);
    address.hash = new URL(url, location).hash;
    if (how === "visit") {
      history.replaceState({ top: scrollY }, "");
      if (address.href !== location.href) history.pushState({}, "", address);
    } else if (address.href !== location.href) history.replaceState(history.state, "", address);
    document.title = fresh.title;
    if (how === "refresh" || how === "filter") {
      const focus = document.activeElement;
      patch(page(), content);
      if (focus !== document.activeElement) focus.focus({ preventScroll: true });
    } else {
      page().replaceWith(content);
      document.getElementById("main").focus({ preventScroll: true });
      const anchor = how === "visit" && document.getElementById(address.hash.slice(1));
      if (anchor) anchor.scrollIntoView();
      else scrollTo(0, history.state?.top ?? 0);
    }
    if (response.status === 401) say("");
  } catch (error) {
    if (own.signal.aborted) return;
    lose();
    if (method === "POST") alert(`There was no proper answer, so this may or may not have been done: ${error.message}`);
  } finally {
    if (loading === own) {
      document.documentElement.classList.remove("loading");
      document.documentElement.classList.add("ready");
      shown = Date.now();
      loading = null;
      setTimeout(follow, 200);
    }
  }
}

const refresh = () => loading || load(location.href, "refresh");

// Fetches the page again if one of the feeds that it was made from has moved on, or has ended.
function follow() {
  const { follows, status } = page().dataset;
  if (document.hidden || loading || !news || news.trouble || status !== "200") return;
  const isOld = ([id, version]) => (id in news.feeds ? news.feeds[id] > version : news.now > id);
  const feeds = follows.split(" ").filter(Boolean).map((feed) => feed.split(":").map(Number));
  if (feeds.some(isOld) || Date.now() - shown > REFRESH) refresh();
}

function hear(message) {
  if (message.ask && store.getItem("secret")) tabs.postMessage({ secret: store.getItem("secret") });
  if ("secret" in message && (!message.secret || page().dataset.status === "401")) keep(message.secret);
  if (message.refused) refresh();
  if (message.lost) lose();
  if (message.feeds) {
    [news, heard] = [message, Date.now()];
    say(news.trouble ? `Lost touch with the cluster. What you see may be out of date. Trying again… (${news.trouble})` : "");
    follow();
  }
}

function tell(message) {
  tabs.postMessage(message);
  hear(message);
}

function keep(secret) {
  if (secret) store.setItem("secret", secret);
  else store.removeItem("secret");
  load(location.href, "return");
}

async function listen(hidden) {
  const silence = new AbortController();
  let alarm = setTimeout(() => silence.abort(), SILENCE);
  const response = await call("/-/changes", { signal: AbortSignal.any([hidden, silence.signal]) });
  if (response.status === 401) return tell({ refused: true });
  if (!response.ok) throw new Error(response.statusText);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done; ) {
    clearTimeout(alarm);
    alarm = setTimeout(() => silence.abort(), SILENCE);
    const events = (rest + part.value).split("\n\n");
    rest = events.pop();
    if (events.length) tell(JSON.parse(events.at(-1).slice("data: ".length)));
  }
}

// A browser opens only six connections to one server, so one of the tabs in view listens for all of them.
let inView = new AbortController();
function lead() {
  inView.abort();
  if (document.hidden) return;
  const { signal } = (inView = new AbortController());
  heard = Date.now();
  const listening = async () => {
    while (!signal.aborted) {
      if ("follows" in page().dataset) await listen(signal).catch(() => signal.aborted || tell({ lost: true }));
      if (!signal.aborted) await sleep("follows" in page().dataset ? 500 : 100);
    }
  };
  navigator.locks.request("changes", { signal }, listening).catch(() => {});
}

async function unfold(details) {
  const place = details.querySelector("[data-kept]");
  try {
    const fresh = parse(await (await call(details.dataset.load)).text());
    if (fresh.getElementById("page")) throw new Error("a whole page came in its place");
    place.replaceChildren(...fresh.body.childNodes);
    details.isLoaded = !("again" in details.dataset);
  } catch {
    place.textContent = "This could not be loaded. Close and open it to try again.";
  }
}

function searchOf(form) {
  const url = new URL(form.getAttribute("action"), location);
  url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  return url;
}

addEventListener("click", async (event) => {
  if (event.target.closest("[data-sign-out]")) {
    await call("/-/sign-out", { method: "POST", body: byLink ? store.getItem("secret") : "" }).catch(lose);
    return tell({ secret: null });
  }
  const href = event.target.closest("a")?.getAttribute("href");
  if (!href?.startsWith("/") || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (!acting) load(href, "visit");
});

addEventListener("submit", async (event) => {
  const form = event.target;
  event.preventDefault();
  clearTimeout(typing);
  if ("token" in form.dataset) {
    // Without TLS, whichever program has the port next would be sent it.
    if (location.protocol !== "https:") return say("A token is taken only over HTTPS. Start capstan ui with --tls-cert.");
    return tell({ secret: form.querySelector("input").value.trim() });
  }
  if (acting) return;
  if (form.method !== "post") return load(searchOf(form), "instant" in form.dataset ? "filter" : "visit");
  acting = true;
  await load(form.getAttribute("action"), "visit", "POST");
  acting = false;
});

let typing;
addEventListener("input", ({ target: { form, id } }) => {
  clearTimeout(typing);
  if (id === "q") typing = setTimeout(() => form.isConnected && load(searchOf(form), "filter"), 150);
});

addEventListener("keydown", (event) => {
  const search = document.getElementById("q");
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.focus();
});

addEventListener("toggle", ({ target }) => target.open && target.dataset.load && !target.isLoaded && unfold(target), true);
addEventListener("popstate", ({ state }) => (location.hash.startsWith("#link=") ? start() : state && load(location.href, "return")));
addEventListener("visibilitychange", lead);
tabs.onmessage = ({ data }) => hear(data);

setInterval(() => {
  if (document.hidden) return;
  if ("follows" in page().dataset && Date.now() - heard > SILENCE) lose();
  if (page().dataset.status === "503") refresh();
}, 3000);

async function start() {
  const code = location.hash.match(/^#link=(\w+)$/)?.[1];
  if (code) {
    history.replaceState({}, "", location.pathname + location.search);
    const response = await fetch("/-/link", { method: "POST", body: code });
    if (response.ok) {
      const secret = await response.text();
      tabs.postMessage({ secret });
      return keep(secret);
    }
    if (!store.getItem("secret")) say(await response.text());
  }
  if (store.getItem("secret")) return load(location.href, "return");
  if (page().dataset.address) history.replaceState({}, "", page().dataset.address);
  document.documentElement.classList.add("ready");
  tabs.postMessage({ ask: true });
}

history.scrollRestoration = "manual";
addEventListener("pagehide", () => history.replaceState({ top: scrollY }, ""));
await start();
lead();
