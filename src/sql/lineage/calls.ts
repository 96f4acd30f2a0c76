import type { Node } from 'libpg-query';
import { foldIdentifier, IDENTIFIER_PATTERN } from '../names.ts';
import { stringValue, tokenize, type Fragment } from '../tokens.ts';
import { as, findAll, nameParts } from '../tree.ts';

/** A routine's name, with its schema if one is written. */
export type Path = readonly string[];

const DOTTED_NAME = new RegExp(`${IDENTIFIER_PATTERN}(?:\\.${IDENTIFIER_PATTERN})*`, 'g');
const EACH_PART = new RegExp(IDENTIFIER_PATTERN, 'g');
const OPERATOR = /[-+*/<>=~!@#%^&|`?]+/g;

/** All that could name a routine in code of any language. */
export function namesInText(text: string): Path[] {
  // Double quotes may enclose a name, or in another language a string of SQL.
  const names = [text, text.replaceAll('"', ' ')].flatMap((variant) => variant.match(DOTTED_NAME) ?? []);
  return [
    ...Array.from(new Set(names), pathOf),
    ...Array.from(new Set(text.match(OPERATOR)), (operator) => [operator]),
  ];
}

/** The routines that a statement calls, and the other names in it that might be calls. */
export function callsIn(tree: Node): { written: Path[]; possible: Path[] } {
  const procedure = as(tree, 'CallStmt')?.funccall;
  const functions = [...findAll(tree, 'FuncCall'), ...(procedure ? [procedure] : [])];
  const operators = [
    ...findAll(tree, 'A_Expr').map(({ name }) => name),
    ...findAll(tree, 'SubLink').map(({ operName }) => operName),
    ...findAll(tree, 'SortBy').map(({ useOp }) => useOp),
  ];
  const attributes = [
    ...findAll(tree, 'ColumnRef').flatMap(({ fields = [] }) => fields.slice(1).slice(-1)),
    ...findAll(tree, 'A_Indirection').flatMap(({ indirection = [] }) => indirection),
  ];
  // The bodies of DO and CREATE FUNCTION are strings.
  const bodies = as(tree, 'SelectStmt') ? [] : findAll(tree, 'String').flatMap(({ sval = '' }) => namesInText(sval));
  return {
    written: functions.map(({ funcname }) => nameParts(funcname).slice(-2)),
    possible: [
      ...operators.flatMap((name) => (name ? [nameParts(name)] : [])),
      ...attributes.flatMap((part) => as(part, 'String')?.sval ?? []).map((name) => [name]),
      ...bodies,
    ],
  };
}

const MAY_CREATE = /\bcreate\b[^]*\b(?:function|procedure|aggregate|operator)\b/i;
const CREATION = new RegExp(
  String.raw`\bcreate\s+(?:or\s+replace\s+)?(?:function|procedure|aggregate)\s+(${IDENTIFIER_PATTERN}(?:\s*\.\s*${IDENTIFIER_PATTERN})*)`,
  'gi',
);
const OPERATOR_CREATION = /\bcreate\s+operator\s+(?:[\w"]+\s*\.)?([-+*/<>=~!@#%^&|`? ]+)\(/gi;

/** The routines that a statement creates, also from inside a DO block. */
export function routinesCreatedBy(statement: Fragment): Path[] {
  if (!MAY_CREATE.test(statement.text)) return [];
  const tokens = tokenize(statement);
  const isBlock = tokens[0]?.text.toLowerCase() === 'do';
  const code = tokens
    .map((token) => (token.type !== 'string' ? token.text : isBlock ? stringValue(token) : "''"))
    .join(' ');
  return [
    ...Array.from(code.matchAll(CREATION), ([, name = '']) => pathOf(name)),
    ...Array.from(code.matchAll(OPERATOR_CREATION), ([, symbols = '']) => [symbols.replaceAll(' ', '')]),
  ];
}

function pathOf(dottedName: string): Path {
  return (dottedName.match(EACH_PART) ?? []).map(foldIdentifier).slice(-2);
}
