// Starts the distant gateway, with a certificate from an authority whose own is `ca.pem`.
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

/** Gives a way to start gateways, each at an address to which nobody has a connection yet. */
export function distantGateways(folder) {
  const openssl = (line) => execFileSync('openssl', line.split(' '), { cwd: folder, stdio: 'pipe' });
  const issue = (name, more) =>
    openssl(`req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`);
  issue('ca', '-days 2');
  issue('gateway', '-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1');
  return async () => {
    const files = ['gateway.key', 'gateway.pem'].map((name) => join(folder, name));
    const process = fork(new URL('gateway.mjs', import.meta.url), files, { execArgv: [] });
    const [baseUrl] = await once(process, 'message');
    return { process, baseUrl };
  };
}
