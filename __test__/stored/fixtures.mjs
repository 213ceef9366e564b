// What version 0.1.0 stored, with the real Codex 0.177.4. Never record these again with a later version.
//
// Only two things were changed: paths and ports became `{{root}}` and `{{gateway}}`, and in the threads Codex's long
// instructions were shortened.
import { readdirSync, readFileSync } from 'node:fs';

const locate = (path) => new URL(`fixtures/${path}`, import.meta.url);

export const namesIn = (folder) => readdirSync(locate(folder)).toSorted();

/** The text of a fixture, with its placeholders filled in as they are spelled inside a JSON string. */
export function readFixture(path, placeholders = {}) {
  const fill = (_, name) => JSON.stringify(placeholders[name]).slice(1, -1);
  return readFileSync(locate(path), 'utf8').replaceAll(/\{\{(\w+)\}\}/g, fill);
}

export function jsonLines(text) {
  const lines = text.trimEnd().split('\n');
  return lines.map((line) => JSON.parse(line));
}
