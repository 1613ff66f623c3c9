// The link's code is in its fragment, which the browser sends to no server or proxy.
function takeCode() {
  if (!location.hash) return;
  document.querySelector("[name=code]").value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
}
takeCode();
window.addEventListener("hashchange", takeCode);
