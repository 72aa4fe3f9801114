// The editor of n8n 2.41 in Chromium. With SEMANTIK_SCREENSHOTS set to a folder, it saves each form
// there in light and dark.
require('./editor/page');

for (const part of ['forms', 'roles', 'classify'])
	describe(part, () => void require(`./editor/${part}`));
