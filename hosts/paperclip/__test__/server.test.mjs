// The override inside the real Paperclip server. A boot is slow, so all of these share one.
import './server/install.mjs';
import './server/runs.mjs';
import './server/budgets.mjs';
import './server/ssh.mjs';
import './server/sandboxes.mjs';
import './server/pages.mjs';
import './server/restart.mjs';
