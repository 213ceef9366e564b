import { dts } from 'rolldown-plugin-dts';

// One CommonJS file per entry serves both `import` and `require`, so there is one CodexError class.
const script = (name, input) => ({
  input,
  platform: 'node',
  external: ['codex-host'],
  output: { file: `dist/${name}.js`, format: 'cjs' },
});

// CommonJS types may name `ai`, an ES module, only with `import type`, and the bundler drops that word.
const keepImportType = { renderChunk: (code) => code.replace(/^import (?=.+"resolution-mode")/m, 'import type ') };

const types = (name, input, dir) => ({
  input: { [name]: input },
  checks: { bundlerTimings: false },
  platform: 'node',
  external: ['ai', 'codex-host'],
  plugins: [dts({ emitDtsOnly: true }), keepImportType],
  output: { dir, format: 'es' },
});

export default [
  script('index', 'js/index.ts'),
  script('codex-host-addons', 'js/addons.ts'),
  script('testing', 'js/testing/index.ts'),
  script('ai-sdk', 'js/ai-sdk/index.ts'),
  script('cli', 'js/cli/index.ts'),
  types('index', 'js/index.ts', '.'),
  types('ai-sdk', 'js/ai-sdk/index.ts', 'dist'),
  types('testing', 'js/testing/index.ts', 'dist'),
];
