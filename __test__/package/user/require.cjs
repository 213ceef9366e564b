require('./work.cjs')({ ...require('codex-host'), ...require('codex-host/ai-sdk'), ...require('codex-host/testing') });
