// A loopback source of one package each for npm, pip and Cargo.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';

import { onTestFinished } from 'vitest';

import { write } from './commands.mjs';

const WHEEL = 'tiny-1.0.0-py3-none-any.whl';

/** Serves the package `tiny`, which says "tiny works". `folder` is scratch space. */
export async function startRegistry(folder) {
  const files = {
    'package/package.json': '{"name":"tiny","version":"1.0.0","bin":"index.js"}',
    'package/index.js': '#!/usr/bin/env node\nconsole.log("tiny works")',
    'tiny-1.0.0/Cargo.toml': '[package]\nname = "tiny"\nversion = "1.0.0"',
    'tiny-1.0.0/src/lib.rs': 'pub const WORDS: &str = "tiny works";',
    'tiny.py': 'print("tiny works")',
    'tiny-1.0.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0.0\n',
    'tiny-1.0.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'tiny-1.0.0.dist-info/RECORD': '',
  };
  for (const [name, text] of Object.entries(files)) write(join(folder, name), text);
  const pack = (name) => execFileSync('tar', ['cz', name], { cwd: folder });
  execFileSync('python3', ['-m', 'zipfile', '-c', WHEEL, 'tiny.py', 'tiny-1.0.0.dist-info'], { cwd: folder });
  const crate = pack('tiny-1.0.0');

  const server = createServer(({ url: path }, response) => {
    const type = path.startsWith('/pip') ? 'text/html' : 'application/json';
    response.writeHead(path in bodies ? 200 : 404, { 'content-type': type }).end(bodies[path]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const release = { name: 'tiny', version: '1.0.0', bin: { tiny: 'index.js' }, dist: { tarball: `${url}/tiny.tgz` } };
  const cksum = createHash('sha256').update(crate).digest('hex');
  const bodies = {
    '/npm/tiny': JSON.stringify({ name: 'tiny', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': release } }),
    '/tiny.tgz': pack('package'),
    '/pip/tiny/': `<a href="/${WHEEL}">${WHEEL}</a>`,
    [`/${WHEEL}`]: readFileSync(join(folder, WHEEL)),
    '/cargo/config.json': JSON.stringify({ dl: `${url}/crates` }),
    '/cargo/ti/ny/tiny': JSON.stringify({ name: 'tiny', vers: '1.0.0', deps: [], cksum, features: {} }),
    '/crates/tiny/1.0.0/download': crate,
  };
  return url;
}
