// Waits for Keelwatch, and then opens the live page. Browsers keep this file for a year, so it must stay this simple.
async function wait() {
  const response = await fetch("status.json", { signal: AbortSignal.timeout(3000) }).catch(() => null);
  if (response?.ok && response.headers.get("Content-Type")?.includes("json")) location.replace(`./${location.search}`);
  else setTimeout(wait, 1000);
}

wait();
