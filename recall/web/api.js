const NOT_READ_YET = 202;
const RETRY_MS = 400;
const UNREACHABLE = "Recall is not running. Start it with `recall start`, and then run `recall open`.";

/** A GET with no body, and otherwise a POST. It gives JSON, or a Blob for a picture. */
export async function ask(path, body, signal) {
  const options = body === undefined ? {} : {method: "POST", body: body instanceof Blob ? body : JSON.stringify(body)};
  const response = await fetch(`api/${path}`, {...options, signal}).catch((error) => {
    throw signal?.aborted ? error : new Error(UNREACHABLE);
  });
  if (!response.ok) throw new Error(await response.text());
  if (response.status === NOT_READ_YET) {
    await new Promise((done) => setTimeout(done, RETRY_MS));
    return ask(path, body, signal);
  }
  return response.headers.get("content-type").startsWith("image/") ? response.blob() : response.json();
}

/** Gives a function whose every call gives a new signal, and aborts the last. */
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    return (controller = new AbortController()).signal;
  };
}
