// Pi names an extension after the folder of its entry.
export { default } from '../../dist/index.js';
