// `npm run types`: writes js/generated.ts from the Rust types. The next build brings it into index.d.ts.
import { run } from './run.mjs';

process.env.WRITE_TYPES = '1';
run('cargo', ['test', '--quiet', '--lib', 'typescript']);
