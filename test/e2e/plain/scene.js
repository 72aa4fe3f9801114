const { useN8n } = require('../../support/n8n/scene');

module.exports = useN8n();
