// Copy buttons, and the updates of a page that has unfinished jobs.
const PATIENCE_MS = 5000;
const main = document.querySelector("main");
const stale = document.getElementById("stale");
let served = [...main.children].map((part) => part.outerHTML);

// A patch is read from its download link, since HTML drops the carriage returns that git needs.
function exactText(box) {
  const file = box.querySelector("a[download]");
  if (!file) return box.querySelector("pre").textContent;
  const bytes = Uint8Array.from(atob(file.href.split(",")[1]), (byte) => byte.charCodeAt(0));
  return new TextDecoder().decode(bytes);
}

document.addEventListener("copy", (event) => {
  const selection = getSelection();
  const whole = (box) => box.querySelector("pre").textContent.trim() === selection.toString().trim();
  const box = [...document.querySelectorAll(".copyable")].find((one) => selection.containsNode(one, true) && whole(one));
  if (!box) return;
  event.clipboardData.setData("text/plain", exactText(box));
  event.preventDefault();
});

// By way of the selection, since a page on plain http has no navigator.clipboard.
document.addEventListener("click", ({ target }) => {
  if (!target.matches("button.copy")) return;
  getSelection().selectAllChildren(target.closest(".copyable").querySelector("pre"));
  const copied = document.execCommand("copy");
  if (copied) getSelection().removeAllRanges();
  target.textContent = copied ? "Copied" : "Selected: now copy it";
  if (copied) setTimeout(() => (target.textContent = "Copy"), 2000);
});

// Replaces only the parts that changed. Gives the reason where it could not.
async function refresh() {
  const address = new URL(location);
  if (main.dataset.watch) address.searchParams.set("watch", main.dataset.watch);
  const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.status === 404) return "refused";
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main[data-watch]");
  if (!(response.ok && fresh)) return "away";
  const parts = [...fresh.children];
  const sources = parts.map((part) => part.outerHTML);
  if (parts.length !== served.length) main.replaceChildren(...parts);
  else parts.forEach((part, i) => sources[i] !== served[i] && main.children[i].replaceWith(part));
  served = sources;
  Object.assign(main.dataset, fresh.dataset);
}

async function follow() {
  let heard = new Date();
  while (+main.dataset.refresh) {
    await new Promise((wake) => setTimeout(wake, 1000 * main.dataset.refresh));
    if (document.hidden) continue;
    const trouble = await refresh().catch(() => "away");
    if (!trouble) heard = new Date();
    stale.hidden = !trouble;
    const words = trouble ? `Not updating since ${heard.toISOString().slice(11, 19)} UTC. ${stale.dataset[trouble]}` : "";
    // A screen reader would repeat the same words at each try.
    if (stale.textContent !== words) stale.textContent = words;
  }
}

follow();
