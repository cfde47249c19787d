// Brings the home page up to date without reloading it, so that the keyboard's focus stays where it is.
const links = (address) => [...document.querySelectorAll("main a")].filter((link) => link.href === address);
const later = () => setTimeout(refresh, 1000 * (document.querySelector("[data-refresh]")?.dataset.refresh ?? 30));
async function refresh() {
  try {
    const fresh = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
    if (!fresh.querySelector("[data-refresh]")) return;
    const focused = document.activeElement;
    const place = links(focused.href).indexOf(focused);
    document.querySelector("main").replaceChildren(...fresh.querySelector("main").childNodes);
    document.title = fresh.title;
    if (place >= 0) (links(focused.href)[place] ?? links(focused.href)[0])?.focus({ preventScroll: true });
  } finally {
    later();
  }
}
later();
