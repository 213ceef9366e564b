// A host that does nothing but hold a relay, so that its memory is the relay's.
import { startRelay } from 'codex-host';

const [base_url, wire_api] = process.argv.slice(2);
const { baseUrl, token } = await startRelay({
  providers: { providers: { gw: { base_url, wire_api, env_key: 'GW_KEY' } }, model_provider: 'gw' },
  env: { GW_KEY: 'sk-bench-3f9a1c7e5b2d4086' },
});
process.on('disconnect', () => process.exit());
process.send({ baseUrl, token });
