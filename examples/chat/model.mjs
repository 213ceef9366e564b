// The demo's model: a script on loopback that asks a question, edits a file and reads it. Codex itself is real.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, createQuietHome, patch, say, shell, startGateway, think } from 'codex-host/testing';

const GREETINGS = { English: 'Hello', French: 'Bonjour', German: 'Guten Tag' };

const QUESTION = {
  id: 'language',
  header: 'Language',
  question: 'In which language should greet.mjs greet?',
  options: Object.entries(GREETINGS).map(([label, greeting]) => ({ label, description: `"${greeting}, world!"` })),
};

/** The next step follows from the calls that have returned since the prompt. */
function reply({ input }, file) {
  const start = input.findLastIndex((item) => item.role === 'user');
  const prompt = input[start].content.at(-1).text;
  const [answered, patched, shown] = input.slice(start).flatMap((item) => item.output ?? []);
  if (!answered) {
    return [
      think('Whatever I am asked, my script is about a greeting.'),
      say(`You wrote: ${prompt}\nI am a scripted model, so I will change a greeting.`, 'commentary'),
      call('request_user_input', { questions: [QUESTION] }),
    ];
  }
  if (!patched) {
    const [language] = JSON.parse(answered).answers.language?.answers ?? [];
    const line = `console.log(${JSON.stringify(`${GREETINGS[language] ?? language ?? 'Hello'}, world!`)});`;
    return [patch(`*** Update File: greet.mjs\n@@\n-${readFileSync(file, 'utf8').trim()}\n+${line}`)];
  }
  if (!patched.includes('Success')) return [say('The change was not made, so greet.mjs is as it was.', 'final_answer')];
  return shown ? [say('greet.mjs has its new greeting.', 'final_answer')] : [shell('cat greet.mjs')];
}

export async function startDemo() {
  const gateway = await startGateway((body) => reply(body, file));
  const home = await createQuietHome(gateway);
  const file = join(home.cwd, 'greet.mjs');
  writeFileSync(file, 'console.log("Hi.");\n');
  return {
    options: { ...home.options, model: 'gpt-5.5', models: { 'gpt-5.5': { price: { input: 5, output: 30 } } } },
    close: () => Promise.all([gateway.close(), home.remove()]),
  };
}
