import { CodexError, prepareCodexRuntimeConfig, runCodexTurn, startCodexServer } from 'codex-host';
import * as testing from 'codex-host/testing';

import work from './work.cjs';

await work({ CodexError, prepareCodexRuntimeConfig, runCodexTurn, startCodexServer, ...testing });
