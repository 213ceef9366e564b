// Serves the page, and the chat's routes to the bearer of a token. Each route answers in lines of JSON.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const ROUTES = ['list', 'read', 'send', 'answer', 'undo'];
const FILES = new Map([
  ['/', ['index.html', 'text/html']],
  ['/style.css', ['style.css', 'text/css']],
  ...['app', 'dialogs', 'dom', 'turn'].map((name) => [`/${name}.js`, [`${name}.js`, 'text/javascript']]),
]);
const POLICY = "default-src 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'";

export async function serve(chat) {
  const token = randomBytes(32).toString('base64url');
  const expected = Buffer.from(`Bearer ${token}`);

  async function answer(request, response) {
    if (FILES.has(request.url)) {
      const [name, type] = FILES.get(request.url);
      response.writeHead(200, { 'content-type': `${type}; charset=utf-8`, 'content-security-policy': POLICY });
      return response.end(await readFile(new URL(`page/${name}`, import.meta.url)));
    }
    const given = Buffer.from(request.headers.authorization ?? '');
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) return response.writeHead(401).end();
    const route = ROUTES.find((name) => request.url === `/api/${name}`);
    if (!route) return response.writeHead(404).end();

    const left = new AbortController();
    response.on('close', () => left.abort());
    response.writeHead(200, { 'content-type': 'application/x-ndjson' });
    const page = { signal: left.signal, send: (message) => response.write(`${JSON.stringify(message)}\n`) };
    try {
      await chat[route](await json(request), page);
    } catch (error) {
      page.send({ error: error.message });
    }
    response.end();
  }

  const server = createServer((request, response) => answer(request, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    // A browser sends the part after "#" to no server.
    url: `http://127.0.0.1:${server.address().port}/#${token}`,
    close: () => server.close().closeAllConnections(),
  };
}
