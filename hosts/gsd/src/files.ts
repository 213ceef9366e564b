// Reading the small files that people edit.
import { readFileSync } from 'node:fs';

/** The file's text without its BOM, or `undefined` if there is no such file. */
export function readText(path: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

/** For files that are only a hint: one that is missing or damaged counts as empty. */
export function readHint<T extends object>(path: string): Partial<T> {
  try {
    return JSON.parse(readText(path) ?? '{}') ?? {};
  } catch {
    return {};
  }
}
