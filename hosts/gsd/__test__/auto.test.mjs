// GSD's headless auto mode, from an idea to a finished milestone.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { test } from 'node:test';

import { patch, say, shell } from 'codex-host/testing';

import { createWorld, GSD, hostTool, inEachHost, MODEL, put, threadOf } from './world.mjs';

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

const outputs = (input) =>
  input.filter(({ type }) => type?.endsWith('_output')).map(({ output }) => JSON.stringify(output));

function model({ input }) {
  const prompt = JSON.stringify(input.filter(({ role }) => role === 'user'));
  const unit = Object.keys(UNITS).find((words) => prompt.includes(words));
  if (!unit) throw new Error(`An unknown unit: ${JSON.stringify(input.at(-1)).slice(0, 400)}`);
  return [UNITS[unit]()[outputs(input).length] ?? say('The unit is done.')];
}

inEachHost(
  (host) => {
    for (const transport of ['server', 'exec']) {
      test(`${transport}: a milestone is finished, its context written only after verification`, async (t) => {
        const world = await createWorld(t, host, model, { settings: { transport }, hostSettings: { extensions: [] } });
        put(world.path('greeting.mjs'), "export default 'hello';\n");
        put(
          world.path('greeting.test.mjs'),
          "import word from './greeting.mjs';\nif (word !== 'bonjour') process.exit(1);\n",
        );
        execFileSync('sh', ['-c', 'git add . && git commit -qm Start'], { cwd: world.cwd, env: world.env });
        const answers = `${world.home.root}/answers.json`;
        put(answers, { questions: { [GATE]: YES } });

        const flags = [
          '--output-format',
          'stream-json',
          '--model',
          MODEL,
          '--max-restarts',
          '0',
          '--timeout',
          '800000',
          '--answers',
          answers,
        ];
        const run = await world
          .start('headless', ...flags, 'new-milestone', '--context-text', 'Greet in French.', '--auto')
          .finish();
        const notices = run
          .of('extension_ui_request')
          .map(({ message }) => message ?? '')
          .filter(Boolean)
          .join('\n');
        assert.equal(run.exitCode, 0, `${notices}\n${run.stderr}`);
        assert.match(notices, /Milestone M001 complete|All milestones complete/i);
        assert.doesNotMatch(notices, /evidence|stalled/i);

        const discussion = world.requests.findLast((request) => threadOf(request) === threadOf(world.requests[0]));
        const blocked = outputs(discussion.body.input).map((output) => /without depth verification/.test(output));
        assert.deepEqual(blocked, [false, false, false, true, true, false, false, false]);
        assert.equal(world.lines(CONTEXT).at(-1), 'Written after verification.');
        assert.deepEqual(world.lines('greeting.mjs'), ["export default 'bonjour';"]);
        assert.ok(existsSync(world.path('.gsd/milestones/M001/M001-SUMMARY.md')));

        // `/gsd undo` must find only GSD's own files.
        const logs = readdirSync(world.path('.gsd/activity/codex'));
        assert.ok(
          logs.some((name) => /^\d+-execute-task-M001-S01-T01\.jsonl$/.test(name)),
          logs.join(),
        );
        assert.equal(new Set(world.requests.map(threadOf)).size, logs.length);
        const units = readdirSync(world.path('.gsd/activity')).filter((name) => name.endsWith('.jsonl'));
        assert.deepEqual(
          units.filter((name) => name.includes('chat')),
          [],
        );
      });
    }
  },
  [GSD],
);
