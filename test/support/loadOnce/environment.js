// Loading n8n's engine takes seconds, and jest would do it again for each test file. This environment
// runs outside jest's sandbox, so the two files beside it load the engine once for each worker.
const { TestEnvironment } = require('jest-environment-node');

module.exports = class extends TestEnvironment {
	async setup() {
		await super.setup();
		this.global.requireOnce = require;
	}
};
