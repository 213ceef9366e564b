// Where a release has the addon of each system.
//
// File tracers such as Vercel's follow only names that are spelt out, and webpack fails on those that are not
// installed. So this is a file of its own in dist/, which a tracer finds by its path and a bundler leaves alone.
export const RELEASED: Record<string, () => string> = {
  'darwin-arm64': () => require.resolve('codex-host-darwin-arm64'),
  'darwin-x64': () => require.resolve('codex-host-darwin-x64'),
  'linux-arm64-gnu': () => require.resolve('codex-host-linux-arm64-gnu'),
  'linux-arm64-musl': () => require.resolve('codex-host-linux-arm64-musl'),
  'linux-x64-gnu': () => require.resolve('codex-host-linux-x64-gnu'),
  'linux-x64-musl': () => require.resolve('codex-host-linux-x64-musl'),
  'win32-arm64-msvc': () => require.resolve('codex-host-win32-arm64-msvc'),
  'win32-x64-msvc': () => require.resolve('codex-host-win32-x64-msvc'),
};
