require('./work.cjs')({ ...require('codex-host'), ...require('codex-host/testing') });
