const driver = (driverKey, duplexCommandStream) => ({
  driverKey,
  kind: 'sandbox_provider',
  displayName: driverKey,
  sandboxCapabilities: { duplexCommandStream },
  configSchema: { type: 'object', properties: { root: { type: 'string' }, path: { type: 'string' } } },
});

export default {
  id: 'stand-in-sandbox',
  apiVersion: 1,
  version: '1.0.0',
  displayName: 'Stand-in sandbox',
  description: 'Sandboxes that are folders on this machine.',
  author: 'codex-host',
  categories: ['automation'],
  capabilities: ['environment.drivers.register'],
  entrypoints: { worker: './worker.js' },
  environmentDrivers: [driver('plain', false), driver('live', true)],
};
