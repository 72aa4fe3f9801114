import type { IDataObject } from 'n8n-workflow';
import { withoutOrigin } from '../../host/origin';
import type { Settings } from '../settings';
import type { Source } from '../store/entries';
import type { Match } from './table';

type Shown = Pick<Match, 'message' | 'vector' | 'routed'> & {
	heard: Pick<Match['heard'], 'id' | 'score' | 'seq' | 'lead' | 'recovered'>;
};

/** What the workflow gets of a match. */
export function itemOf(match: Shown, { target, queries }: Source, settings: Settings): IDataObject {
	const { includeContent, includeVector, includeQuery, roles } = settings;
	const { heard, message, vector, routed } = match;
	const choice = roles && routed?.choice;
	const query = roles?.list.find(({ name }) => name === choice?.role)?.query ?? queries[0];
	return {
		message_id: heard.id,
		score: heard.score,
		...(heard.seq !== undefined && { seq: heard.seq }),
		...(heard.lead !== undefined && { lead: heard.lead }),
		...(includeVector && { vector }),
		...(includeContent && {
			content: message?.content ?? '',
			metadata: withoutOrigin(message?.metadata),
			content_missing: false,
		}),
		...(heard.recovered && { recovered: true }),
		...choice,
		namespace: target.namespace,
		...(includeQuery && { query }),
	};
}
