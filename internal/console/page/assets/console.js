// Pages work without this script. It keeps them up to date, and spares the reloads.
"use strict";
(() => {
  const refreshEvery = 2000, lateAfter = 8000;
  const root = document.documentElement;
  const byId = id => document.getElementById(id);
  const parse = html => new DOMParser().parseFromString(html, "text/html");

  // Storage throws where a browser has it turned off.
  try { root.dataset.theme = localStorage.theme ?? ""; } catch {}
  function switchTheme() {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
    try { localStorage.theme = root.dataset.theme; } catch {}
  }

  const clock = new Intl.DateTimeFormat(undefined, {timeStyle: "medium"});
  const calendar = new Intl.DateTimeFormat(undefined, {dateStyle: "medium", timeStyle: "short"});
  // skew is how far the server's clock is ahead of this browser's.
  let skew = 0;
  function distance(time) {
    const seconds = (time - Date.now() - skew) / 1000, size = Math.abs(seconds);
    const [length, name] = size < 90 ? [1, "s"] : size < 5400 ? [60, "m"] : size < 172800 ? [3600, "h"] : [86400, "d"];
    const amount = Math.round(size / length) + name;
    return seconds > 1 ? "in " + amount : amount + " ago";
  }
  function writeTimes(within) {
    for (const element of within.querySelectorAll("time")) {
      const time = new Date(element.dateTime);
      const local = (time.toDateString() === new Date().toDateString() ? clock : calendar).format(time);
      const text = {distance: distance(time), both: `${local} (${distance(time)})`}[element.dataset.as] ?? local;
      if (element.textContent !== text) element.textContent = text;
      element.title = element.dateTime;
    }
  }

  // morph changes only what differs, so that focus, typing, selections and open panels survive.
  function morph(old, next) {
    if (old.isEqualNode(next)) return;
    if (old.nodeType !== Node.ELEMENT_NODE) { old.nodeValue = next.nodeValue; return; }
    for (const name of old.getAttributeNames()) if (name !== "open" && !next.hasAttribute(name)) old.removeAttribute(name);
    for (const {name, value} of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    const named = new Map([...old.children].filter(child => child.id).map(child => [child.id, child]));
    const unnamed = [...old.childNodes].filter(child => !child.id);
    const pairs = [...next.childNodes].map(child => {
      const at = child.id ? -1 : unnamed.findIndex(other => other.nodeName === child.nodeName);
      const twin = at < 0 ? named.get(child.id) : unnamed.splice(at, 1)[0];
      named.delete(child.id);
      return [twin, child];
    });
    for (const gone of [...named.values(), ...unnamed]) gone.remove();
    // Moving a node would close its panel, so text is moved around the elements and not they around it.
    let place = old.firstChild;
    for (const [twin, child] of pairs) {
      while (twin?.nodeType === Node.ELEMENT_NODE && place !== twin && place?.nodeType === Node.TEXT_NODE) {
        const text = place;
        place = place.nextSibling;
        text.remove();
      }
      if (twin && twin === place) place = place.nextSibling; else old.insertBefore(twin ?? child, place);
      if (twin) morph(twin, child);
    }
  }

  let timer, latest = 0, tag = "", heard = new Date();
  function warn(trouble) {
    const warning = trouble && `This page has not been updated since ${(Date.now() - heard < 72e6 ? clock : calendar).format(heard)}. ${trouble}`;
    if (byId("offline").textContent !== warning) byId("offline").textContent = warning;
    byId("offline").hidden = !trouble;
  }
  async function refresh() {
    clearTimeout(timer);
    if (document.hidden || location.pathname === "/sign-in" || location.pathname.endsWith("/commands")) return;
    const mine = ++latest;
    let trouble = "";
    const late = setTimeout(() => { if (mine === latest && byId("offline").hidden) warn("The console is not answering."); }, lateAfter);
    try {
      const response = await fetch(location.href, {headers: {"If-None-Match": tag}, cache: "no-store", signal: AbortSignal.timeout(30000)});
      const html = await response.text();
      if (mine !== latest) return;
      const ahead = Date.parse(response.headers.get("Date")) - Date.now();
      skew = Math.abs(ahead) > lateAfter ? ahead : 0;
      const next = parse(html);
      if (response.status >= 500 || response.status !== 304 && !next.getElementById("page")) {
        trouble = next.querySelector("#notice .why")?.textContent ?? "The console answered " + response.status;
      } else if (response.status !== 304) {
        // The daemon has been upgraded, and this page's style is no longer the one that fits.
        if (next.querySelector("style").textContent !== document.querySelector("style").textContent) return location.reload();
        tag = response.headers.get("ETag") ?? "";
        document.title = next.title;
        writeTimes(next);
        morph(byId("page"), next.getElementById("page"));
      }
    } catch {
      if (mine !== latest) return;
      trouble = "The console cannot be reached.";
    } finally {
      clearTimeout(late);
    }
    if (!trouble) heard = new Date();
    warn(trouble);
    writeTimes(document);
    timer = setTimeout(refresh, refreshEvery);
  }

  let sending = false, fading;
  function toast(text, bad) {
    clearTimeout(fading);
    Object.assign(byId("toast"), {textContent: text, className: bad ? "bad" : ""});
    fading = setTimeout(() => { byId("toast").textContent = ""; }, bad ? 20000 : 6000);
  }
  async function send(form) {
    if (sending) return;
    sending = true;
    if (form.popover) form.hidePopover();
    toast("Sending…");
    try {
      const response = await fetch(form.action, {method: "POST", body: new URLSearchParams(new FormData(form))});
      const notice = parse(await response.text()).getElementById("notice");
      toast(notice.querySelector("h1").textContent + ". " + notice.querySelector(".why").textContent, response.status !== 200);
    } catch {
      toast("No answer came, and the command may have been stored. Look at the timeline before you try again.", true);
    }
    sending = false;
    refresh();
  }

  function search(text) {
    history.replaceState(null, "", text ? "?" + new URLSearchParams({q: text}) : location.pathname);
    return refresh();
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || !byId("q")) return;
    const stops = [byId("q"), ...document.querySelectorAll("[data-row]")], at = stops.indexOf(document.activeElement);
    const to = event.key === "/" && at !== 0 ? 0 : at < 0 ? -1 : {ArrowDown: at + 1, ArrowUp: at - 1}[event.key];
    if (stops[to]) { event.preventDefault(); stops[to].focus(); }
  }

  addEventListener("keydown", onKey);
  addEventListener("click", event => { if (event.target.closest("#theme")) switchTheme(); });
  addEventListener("input", event => { if (event.target.id === "q") search(event.target.value); });
  addEventListener("submit", async event => {
    if (event.target.matches("[data-command]")) { event.preventDefault(); send(event.target); }
    if (event.target.id === "search") { event.preventDefault(); await search(byId("q").value); document.querySelector("[data-row]")?.click(); }
  });
  addEventListener("visibilitychange", refresh);
  // A link from another site arrives without the cookie, which the first refresh then brings.
  addEventListener("DOMContentLoaded", () => { writeTimes(document); refresh(); });
})();
