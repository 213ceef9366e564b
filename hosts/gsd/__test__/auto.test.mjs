// GSD's headless auto mode, from an idea to a finished milestone.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { patch, refuse, say, shell } from 'codex-host/testing';

import { createWorld, GSD, hostTool, inEachHost, MODEL, put, serve, threadOf } from './world.mjs';

const CHECK = 'node --test greeting.test.mjs';
const CONTEXT = '.gsd/milestones/M001/M001-CONTEXT.md';
const GATE = 'depth_verification_M001_confirm';
const YES = 'Yes (Recommended)';
const ids = { milestoneId: 'M001', sliceId: 'S01' };
const told = { oneLiner: 'The greeting is French.', narrative: 'One word changed.', verification: `${CHECK} passed.` };
const filled = (...keys) => Object.fromEntries(keys.map((key) => [key, 'The greeting is French, as its test shows.']));

const save = (artifact_type, content, place) => hostTool('gsd_summary_save', { artifact_type, content, ...place });
const writeContext = (when) => patch(`*** Add File: ${CONTEXT}\n+# M001: French greeting\n+\n+Written ${when}.`);
const slice = {
  sliceId: 'S01',
  title: 'Translate',
  risk: 'low',
  depends: [],
  ...filled('demo', 'goal', 'successCriteria', 'proofLevel', 'integrationClosure', 'observabilityImpact'),
};
const task = {
  taskId: 'T01',
  title: 'Translate',
  description: 'Say it in French.',
  estimate: '5m',
  verify: CHECK,
  files: ['greeting.mjs'],
  inputs: ['greeting.mjs'],
  expectedOutput: ['greeting.mjs'],
};
const options = [YES, 'No'].map((label) => ({ label, description: label }));

/** The model's steps in each unit, by the words that open the unit's prompt. */
const UNITS = {
  'Headless Milestone Creation': () => [
    save('PROJECT', '# Project\n\n## Milestone Sequence\n- [ ] M001: French greeting - Translate one word.\n'),
    hostTool('gsd_requirement_save', { class: 'core-capability', source: 'user', ...filled('description', 'why') }),
    save('REQUIREMENTS', '# Requirements\n'),
    shell(`echo 'Written early.' > ${CONTEXT}`),
    writeContext('early'),
    hostTool('ask_user_questions', { questions: [{ id: GATE, header: 'Depth', question: 'Is this it?', options }] }),
    writeContext('after verification'),
    hostTool('gsd_plan_milestone', {
      milestoneId: 'M001',
      title: 'French greeting',
      ...filled('vision'),
      slices: [slice],
    }),
    say('Milestone M001 ready.'),
  ],
  'UNIT: Research Slice': () => [save('RESEARCH', '# S01\n\nOne file.\n', { milestone_id: 'M001', slice_id: 'S01' })],
  'UNIT: Plan Slice': () => [hostTool('gsd_plan_slice', { ...ids, ...filled('goal'), tasks: [task] })],
  'UNIT: Execute Task': () => [
    patch("*** Update File: greeting.mjs\n@@\n-export default 'hello';\n+export default 'bonjour';"),
    shell(CHECK, { yield_time_ms: 30_000 }),
    hostTool('gsd_task_complete', {
      ...ids,
      taskId: 'T01',
      ...told,
      keyFiles: ['greeting.mjs'],
      verificationEvidence: [{ command: CHECK, exitCode: 0, verdict: 'pass', durationMs: 1 }],
    }),
  ],
  'UNIT: Complete Slice': () => [
    hostTool('gsd_slice_complete', { ...ids, ...told, sliceTitle: 'Translate', ...filled('uatContent') }),
  ],
  '# Milestone Validation - ': () => [
    hostTool('gsd_validate_milestone', {
      milestoneId: 'M001',
      verdict: 'pass',
      remediationRound: 0,
      ...filled(
        'successCriteriaChecklist',
        'sliceDeliveryAudit',
        'crossSliceIntegration',
        'requirementCoverage',
        'verdictRationale',
      ),
    }),
  ],
  'UNIT: Complete Milestone': () => [
    hostTool('gsd_complete_milestone', {
      milestoneId: 'M001',
      title: 'French greeting',
      ...told,
      verificationPassed: true,
    }),
  ],
};

const CHAT = { api: 'chat' };
/** Ten cents a request. */
const PRICE = { price: { input: 1000, output: 0 } };

/** Each takes the body of a request to the Responses API, or to chat completions. */
const itemsOf = (body) => body.input ?? body.messages;
const outputs = (body) =>
  itemsOf(body).flatMap(({ type, role, output, content }) =>
    type?.endsWith('_output') || role === 'tool' ? [JSON.stringify(output ?? content)] : [],
  );
function unitOf(body) {
  const prompt = JSON.stringify(itemsOf(body).filter(({ role }) => role === 'user'));
  return Object.keys(UNITS).find((words) => prompt.includes(words));
}
const model = (body) => [UNITS[unitOf(body)]()[outputs(body).length] ?? say('The unit is done.')];

async function runMilestone(world, modelId = MODEL) {
  put(world.path('greeting.mjs'), "export default 'hello';\n");
  put(
    world.path('greeting.test.mjs'),
    "import word from './greeting.mjs';\nif (word !== 'bonjour') process.exit(1);\n",
  );
  execFileSync('sh', ['-c', 'git add . && git commit -qm Start'], world.spawnOptions);
  const answers = `${world.home.root}/answers.json`;
  put(answers, { questions: { [GATE]: YES } });
  const flags = `--output-format stream-json --model ${modelId} --max-restarts 0 --timeout 800000`.split(' ');
  const task = ['new-milestone', '--context-text', 'Greet in French.', '--auto'];
  return world.start('headless', ...flags, '--answers', answers, ...task).finish();
}

function assertFinished(world, run, requests) {
  const notices = run.notices.join('\n');
  assert.equal(run.exitCode, 0, `${notices}\n${run.stderr}`);
  assert.match(notices, /Milestone M001 complete|All milestones complete/i);
  assert.doesNotMatch(notices, /evidence|stalled/i);

  const discussion = requests.findLast(({ body }) => unitOf(body) === 'Headless Milestone Creation');
  const blocked = outputs(discussion.body).map((output) => /without depth verification/.test(output));
  assert.deepEqual(blocked, [false, false, false, true, true, false, false, false]);
  assert.equal(world.lines(CONTEXT).at(-1), 'Written after verification.');
  assert.deepEqual(world.lines('greeting.mjs'), ["export default 'bonjour';"]);
  assert.ok(existsSync(world.path('.gsd/milestones/M001/M001-SUMMARY.md')));
}

inEachHost(
  (host) => {
    const hostSettings = { extensions: [] };

    test('a milestone is finished on a chat gateway that fails over half way, and its cost is booked', async (t) => {
      let isDown = false;
      const untilDown = (body, _, response) => {
        isDown ||= unitOf(body) === 'UNIT: Execute Task' && outputs(body).length === 1;
        return isDown ? refuse(response, 503) : model(body);
      };
      const [main, spare] = [await serve(t, untilDown, CHAT), await serve(t, model, CHAT)];
      const provider = ({ baseUrl }) => ({ base_url: baseUrl, wire_api: 'chat' });
      const providers = {
        providers: { main: provider(main), spare: provider(spare) },
        model_provider: 'main',
        fallbacks: [{ provider: 'spare', model: 'spare-coder' }],
      };
      const settings = { providers, models: { coder: PRICE, 'spare-coder': PRICE } };
      const world = await createWorld(t, host, [], { settings, hostSettings });
      assertFinished(world, await runMilestone(world, 'codex-reaper:coder'), main.requests);

      assert.deepEqual([main.refusals, spare.refusals, world.requests], [[], [], []]);
      assert.deepEqual(
        [unitOf(spare.requests[0].body), outputs(spare.requests[0].body).length],
        ['UNIT: Execute Task', 1],
      );
      // The budget ceiling reads this ledger. The units have 14 replies, of which the task has 4.
      const { units } = JSON.parse(readFileSync(world.path('.gsd/metrics.json')));
      assert.equal(units.find(({ type }) => type === 'execute-task').cost.toFixed(2), '0.40');
      assert.equal(units.reduce((sum, { cost }) => sum + cost, 0).toFixed(2), '1.40');
    });

    test("the budget ceiling stops a unit half way, and GSD's own check agrees", async (t) => {
      const script = (body) => (unitOf(body) ? model(body) : [say('Done.')]);
      const world = await createWorld(t, host, script, { settings: { models: { 'gpt-5.5': PRICE } }, hostSettings });
      put(join(world.env.HOME, '.gsd/PREFERENCES.md'), '---\nversion: 1\nbudget_ceiling: 0.55\n---\n');
      const run = await runMilestone(world);

      // The ledger leaves out the discussion, which comes before auto mode.
      const paid = world.requests.map(({ body }) => unitOf(body)).filter((unit) => unit.startsWith('UNIT'));
      assert.deepEqual([paid.length, paid.at(-1)], [6, 'UNIT: Execute Task']);
      assert.match(run.notices.join('\n'), /budget_ceiling is reached/);

      // GSD skips its own check in a standard run, but not in a custom workflow.
      const steps = [{ id: 'one', name: 'One', prompt: 'Do it.' }];
      put(world.path('.gsd/workflow-defs/custom.yaml'), { version: 1, name: 'custom', steps });
      const next = world.rpc();
      await next.send('prompt', { message: '/gsd workflow run custom' });
      const notice = await next.waitFor(() => next.notices.find((text) => /ceiling.* reached/.test(text)));
      assert.match(notice, /Budget ceiling \$0\.550? reached \(spent \$0\.600?\)/);
    });

    test('a check that has not ended is no evidence of a pass', async (t) => {
      const hangs = shell(`sleep 600; ${CHECK}`, { yield_time_ms: 250 });
      const isCheck = (body) => unitOf(body) === 'UNIT: Execute Task' && outputs(body).length === 1;
      const world = await createWorld(t, host, (body) => (isCheck(body) ? [hangs] : model(body)), { hostSettings });
      await runMilestone(world);
      const evidence = JSON.parse(readFileSync(world.path('.gsd/safety/evidence-M001-S01-T01.json')));
      assert.equal(evidence.find(({ kind }) => kind === 'bash').exitCode, 1);
    });

    test('exec: a milestone is finished, and `/gsd undo` finds only its own logs', async (t) => {
      const world = await createWorld(t, host, model, { settings: { transport: 'exec' }, hostSettings });
      assertFinished(world, await runMilestone(world), world.requests);

      const logs = readdirSync(world.path('.gsd/activity/codex'));
      assert.match(logs.join('\n'), /^\d+-execute-task-M001-S01-T01\.jsonl$/m);
      assert.equal(new Set(world.requests.map(threadOf)).size, logs.length);
      assert.doesNotMatch(readdirSync(world.path('.gsd/activity')).join(), /chat/);
    });
  },
  [GSD],
);
