export function send(path: string, method = "GET") {
  return fetch(`/search${path}`, { method });
}
