import { CodexError, prepareCodexRuntimeConfig, runCodexTurn, startCodexServer } from 'codex-host';
import { createCodex } from 'codex-host/ai-sdk';
import * as testing from 'codex-host/testing';

import work from './work.cjs';

await work({ CodexError, createCodex, prepareCodexRuntimeConfig, runCodexTurn, startCodexServer, ...testing });
