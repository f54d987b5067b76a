import type { syntaxTree } from "@codemirror/language";

export type SyntaxNode = ReturnType<typeof syntaxTree>["topNode"];

export const CALL = Symbol("call");
export const AWAIT = Symbol("await");
export const ARGUMENT = Symbol("argument");
/** A field's name, an array's index, or one of the symbols above. */
export type Step = string | number | symbol;

/** Ends a chain of variables that are defined by each other. */
const HOPS_MAX = 100;
const DECLARES = /^(VariableDeclaration|ParamList|For\w*Spec|\w+Pattern|PatternProperty)$/;
const PUNCTUATION = /^([()[\]{},.;:⚠]|\?\.|\w+Comment)$/;
const VISITS_ITEMS = /^(map|flatMap|forEach|filter|find|findLast|findIndex|some|every)$/;
const KEEPS_ITEMS = /^(filter|slice|sort|toSorted|reverse|toReversed)$/;
const PICKS_ITEM = /^(find|findLast|at)$/;

function childrenOf(node: SyntaxNode | null): SyntaxNode[] {
  const children = [];
  for (let child = node?.firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

function partsOf(node: SyntaxNode | null): SyntaxNode[] {
  return childrenOf(node).filter(({ name }) => !PUNCTUATION.test(name));
}

function commasBefore(list: SyntaxNode, position: number): number {
  return list.getChildren(",").filter(({ to }) => to <= position).length;
}

/**
 * Says where a script's values come from and go to, as steps from a global. After `const r = await tools.a.b()`,
 * `r.content[0]` is `tools, a, b, CALL, AWAIT, content, 0`. A path is empty when that is not known.
 */
export class ScriptPaths {
  readonly #source: string;
  #hops = 0;

  constructor(source: string) {
    this.#source = source;
  }

  /** Where an expression's value comes from. */
  origin(node: SyntaxNode | null | undefined): Step[] {
    this.#hops = 0;
    return this.#follow(node, []);
  }

  /** Which part of a call's argument is written at `position`, directly inside `parent`. */
  destination(parent: SyntaxNode | null, position: number, steps: Step[] = []): Step[] {
    if (!parent) return [];
    const outward = (...step: Step[]): Step[] => this.destination(parent.parent, parent.from, [...step, ...steps]);
    if (parent.name === "ObjectExpression") return outward();
    if (parent.name === "Property") return outward(this.nameOf(parent.firstChild));
    if (parent.name === "ArrayExpression") return outward(commasBefore(parent, position));
    const callee = parent.name === "ArgList" ? this.origin(parent.parent?.firstChild) : [];
    return callee.length > 0 && commasBefore(parent, position) === 0 ? [...callee, ARGUMENT, ...steps] : [];
  }

  /** The text of a name, without any quotes. */
  nameOf(node: SyntaxNode | null | undefined): string {
    const text = node ? this.#source.slice(node.from, node.to) : "";
    return node?.name === "String" ? text.slice(1, -1) : text;
  }

  /** `steps` are those taken from the node's value. */
  #follow(node: SyntaxNode | null | undefined, steps: Step[]): Step[] {
    if (!node || this.#hops++ > HOPS_MAX) return [];
    const parts = partsOf(node);
    const [first, second] = parts;
    switch (node.name) {
      case "VariableName": {
        const definition = this.#definitionOf(node);
        return definition ? this.#followBinding(definition, steps) : [this.nameOf(node), ...steps];
      }
      case "MemberExpression": {
        const isNamed = second?.name === "PropertyName" || second?.name === "String";
        // Any index will do for one that is computed.
        return this.#follow(first, [isNamed ? this.nameOf(second) : Number(this.nameOf(second)) || 0, ...steps]);
      }
      case "ParenthesizedExpression":
      case "PostfixExpression":
        return this.#follow(first, steps);
      case "BinaryExpression":
        return /^(\?\?|\|\|)$/.test(this.nameOf(second)) ? this.#follow(first, steps) : [];
      case "AwaitExpression":
        return this.#follow(second, [AWAIT, ...steps]);
      case "ArrayExpression":
        return typeof steps[0] === "number" ? this.#follow(parts[steps[0]], steps.slice(1)) : [];
      case "CallExpression":
        return this.#followCall(node, steps);
      default:
        return [];
    }
  }

  #followCall(call: SyntaxNode, steps: Step[]): Step[] {
    const callee = call.firstChild;
    const [owner, method] = partsOf(callee);
    const [argument = null] = partsOf(call.getChild("ArgList"));
    const [next, ...rest] = steps;
    if (this.nameOf(callee) === "Promise.all")
      return next === AWAIT && rest.length > 0 ? this.#follow(argument, rest.toSpliced(1, 0, AWAIT)) : [];
    // A tool may be called `find` or `map` too, and only a tool's call is awaited.
    const name = next === AWAIT ? "" : this.nameOf(method);
    if (name === "map") return typeof next === "number" ? this.#follow(argument?.lastChild, rest) : [];
    if (KEEPS_ITEMS.test(name)) return this.#follow(owner, steps);
    if (PICKS_ITEM.test(name)) return this.#follow(owner, [0, ...steps]);
    return this.#follow(callee, [CALL, ...steps]);
  }

  /** `binding` is a variable's definition, or a pattern around it. */
  #followBinding(binding: SyntaxNode, steps: Step[]): Step[] {
    const { parent, nextSibling } = binding;
    switch (parent?.name) {
      case "VariableDeclaration": {
        const equals = nextSibling?.name === "TypeAnnotation" ? nextSibling.nextSibling : nextSibling;
        return equals?.name === "Equals" ? this.#follow(equals.nextSibling, steps) : [];
      }
      case "PatternProperty":
        return parent.parent ? this.#followBinding(parent.parent, [this.nameOf(parent.firstChild), ...steps]) : [];
      case "ArrayPattern":
        return this.#followBinding(parent, [commasBefore(parent, binding.from), ...steps]);
      case "ForOfSpec":
        return this.#follow(partsOf(parent).at(-1), [0, ...steps]);
      case "ParamList": {
        const list = parent.parent?.parent;
        const [owner, method] = list?.name === "ArgList" ? partsOf(list.prevSibling) : [];
        const isItem = VISITS_ITEMS.test(this.nameOf(method)) && commasBefore(parent, binding.from) === 0;
        return isItem ? this.#follow(owner, [0, ...steps]) : [];
      }
      default:
        return [];
    }
  }

  #definitionOf(variable: SyntaxNode): SyntaxNode | undefined {
    const name = this.nameOf(variable);
    const definedIn = (node: SyntaxNode): SyntaxNode[] =>
      childrenOf(node).flatMap((child) => {
        if (DECLARES.test(child.name)) return definedIn(child);
        return child.name === "VariableDefinition" && this.nameOf(child) === name ? [child] : [];
      });
    for (let scope = variable.parent; scope; scope = scope.parent) {
      const [definition] = definedIn(scope);
      if (definition) return definition;
    }
    return undefined;
  }
}
