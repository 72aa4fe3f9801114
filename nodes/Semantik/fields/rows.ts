import type { INodeProperties } from 'n8n-workflow';
import type { Parameters } from '../host/parameters';
import type { Field } from './field';
import { entriesOf, type FormPart } from './form';

/** Gives a field of the row's declaration as it is in one row. */
export type FormRow = <T>(field: Field<T>) => Field<T>;

/** A list to which the user adds rows of the same `fields`. */
export class FormRows implements FormPart {
	readonly path: string;
	readonly entries: INodeProperties[];

	/** `rowName` is what the form and an error call one row. */
	constructor(
		form: INodeProperties,
		private readonly rowName: string,
		fields: FormPart[],
		place = '',
	) {
		this.path = `${place}${form.name}.values`;
		const values = entriesOf(fields);
		this.entries = [{ ...form, options: [{ displayName: rowName, name: 'values', values }] }];
	}

	read(parameters: Parameters): FormRow[] {
		return parameters.remember(this, () =>
			Array.from({ length: parameters.rows(this.path) }, (_, index): FormRow => {
				const placed = new Map<unknown, unknown>();
				const suffix = ` of ${this.rowName.toLowerCase()} ${index + 1}`;
				return <T>(field: Field<T>) => {
					if (!placed.has(field)) placed.set(field, field.under(`${this.path}.${index}`, suffix));
					return placed.get(field) as Field<T>;
				};
			}),
		);
	}
}
