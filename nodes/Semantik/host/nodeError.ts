import { NodeApiError, NodeOperationError, type INode, type INodeParameters } from 'n8n-workflow';
import type { Problem } from './problem';

export type NodeFailure = NodeApiError | NodeOperationError;

/** An error holds its node, and n8n hands the whole error to the error workflow. A monitor's address is a secret. */
function withoutSecrets(node: INode): INode {
	const options = { ...(node.parameters.options as INodeParameters) };
	if (!('heartbeatUrl' in options)) return node;
	delete options.heartbeatUrl;
	return { ...node, parameters: { ...node.parameters, options } };
}

/** The one place where our errors become n8n's. They get no `itemIndex`: n8n would show it, counted from 0, beside our rows. */
export function toNodeError(ownNode: INode, problem: Problem): NodeFailure {
	const node = withoutSecrets(ownNode);
	const { message, description, request } = problem;
	const failure = request?.status
		? new NodeApiError(
				node,
				{ code: request.replyCode ?? request.code, request_id: request.requestId ?? null },
				{ message, description, httpCode: String(request.status) },
			)
		: new NodeOperationError(node, message, { description });
	// n8n swaps a message that holds a word such as ECONNRESET for a stock one, last id and all.
	failure.message = message;
	Object.assign(failure.context, problem.context);
	return failure;
}
