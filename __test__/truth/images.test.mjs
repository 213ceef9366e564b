import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { say } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { createWorld, wires } from '../support/world.mjs';

const bytes = (base64) => Buffer.from(base64, 'base64');
const PNG = bytes('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==');
const GIF = bytes('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7');
const WEBP = bytes('UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==');
const BMP = bytes('Qk06AAAAAAAAADYAAAAoAAAAAQAAAAEAAAABABgAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAD/AA==');

describe.each(wires)('%s', (transport) => {
  test('an image that Codex would leave out is refused before any request', async () => {
    const { fail, home, gateway } = await createWorld(transport, [[say('I see.')]]);
    for (const [name, content, problem] of [
      ['logo.svg', '<svg xmlns="http://www.w3.org/2000/svg"/>', /not a PNG/],
      ['scan.bmp', BMP, /not a PNG/],
      ['empty.png', '', /not a PNG/],
      ['cut.png', PNG.subarray(0, 45), /damaged/],
    ]) {
      writeFileSync(join(home.cwd, name), content);
      const error = await fail({ images: [name] });
      expect(error).toMatchObject({
        category: 'config',
        code: 'invalid_input',
        message: expect.stringMatching(problem),
      });
      expect(error.message).toContain(name);
    }
    expect(gateway.requests).toEqual([]);
  });

  test('one that passes reaches the model, whatever its name', async () => {
    const { run, home, gateway } = await createWorld(transport, [[say('I see.')]]);
    const images = { 'png.svg': PNG, 'gif.jpg': GIF, webp: WEBP };
    for (const [name, content] of Object.entries(images)) writeFileSync(join(home.cwd, name), content);
    await run({ images: Object.keys(images) });

    const { content } = gateway.requests[0].body.input.at(-1);
    expect(content.filter(({ type }) => type === 'input_image')).toHaveLength(3);
  });
});
