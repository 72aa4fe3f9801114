// Loading n8n's engine and undici takes seconds, and jest would do it again for each test file. This
// environment runs outside jest's sandbox, so the files beside it load them once for each worker.
const { TestEnvironment } = require('jest-environment-node');

module.exports = class extends TestEnvironment {
	async setup() {
		await super.setup();
		this.global.requireOnce = require;
	}
};
