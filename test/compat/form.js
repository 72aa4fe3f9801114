const { SemantikApi } = require('../../dist/credentials/SemantikApi.credentials');
const { SemantikClientKeyApi } = require('../../dist/credentials/SemantikClientKeyApi.credentials');
const { Semantik } = require('../../dist/nodes/Semantik/Semantik.node');
const { SemantikTrigger } = require('../../dist/nodes/Semantik/SemantikTrigger.node');

function lines(path, field) {
	if ('value' in field) return [`${path} may be ${field.value}`];
	const inner = `${path}.${field.name}`;
	const own = field.type ? [`${inner}: ${field.type} = ${JSON.stringify(field.default)}`] : [];
	return [...own, ...(field.options ?? field.values ?? []).flatMap((each) => lines(inner, each))];
}

/** Each name, type, default and choice of the forms. n8n saves no value that equals its default. */
function formLines() {
	const forms = [
		new Semantik().description,
		new SemantikTrigger().description,
		new SemantikApi(),
		new SemantikClientKeyApi(),
	];
	return [
		...new Set(
			forms.flatMap(({ name, properties }) => properties.flatMap((field) => lines(name, field))),
		),
	];
}

if (require.main === module) console.log(JSON.stringify(formLines(), null, '\t'));

module.exports = { formLines };
