// Stops `npm publish` in a checkout. Publishing a release's tarball runs no scripts.
import { fail } from './run.mjs';

fail('A checkout holds the addon of one system alone. Run "npm run release -- VERSION" instead.');
