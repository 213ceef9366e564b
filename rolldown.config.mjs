import { dts } from 'rolldown-plugin-dts';

// One CommonJS file per entry serves both `import` and `require`, so there is one CodexError class.
const script = (name, input) => ({
  input,
  platform: 'node',
  external: ['codex-host'],
  output: { file: `dist/${name}.js`, format: 'cjs' },
});

const types = (name, input, dir) => ({
  input: { [name]: input },
  checks: { bundlerTimings: false },
  platform: 'node',
  plugins: [dts({ emitDtsOnly: true })],
  output: { dir, format: 'es' },
});

export default [
  script('index', 'js/index.ts'),
  script('testing', 'js/testing/index.ts'),
  script('cli', 'js/cli/index.ts'),
  types('index', 'js/index.ts', '.'),
  types('testing', 'js/testing/index.ts', 'dist'),
];
