import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { javascript } from "@codemirror/lang-javascript";
import { syntaxHighlighting } from "@codemirror/language";
import { Compartment, type Extension, Prec } from "@codemirror/state";
import { Decoration, EditorView, keymap, placeholder } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { useQueryClient } from "@tanstack/react-query";
import { basicSetup } from "codemirror";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";
import { ScriptHelp } from "./script-help.ts";
import type { LineMarks } from "./source-view.tsx";

interface CodeMirrorProps extends LineMarks {
  /** Whose tools are offered. */
  scope: string;
  /** What `args.` completes to. */
  argumentNames: readonly string[];
  value: string;
  onChange(value: string): void;
}

const marks = new Compartment();

function lineClass(line: number | undefined, className: string): Extension {
  return EditorView.decorations.compute(["doc"], ({ doc }) =>
    line && line <= doc.lines
      ? Decoration.set(Decoration.line({ class: className }).range(doc.line(line).from))
      : Decoration.none,
  );
}

export function CodeMirror({
  scope,
  argumentNames,
  value,
  onChange,
  markedLine,
  failedLine,
}: CodeMirrorProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(undefined);
  /** What was typed and has not come back as `value` yet. By the time it does, more may have been typed. */
  const reported = useRef<string[]>([]);
  const client = useQueryClient();
  const current = useEffectEvent(() => ({ value, onChange, argumentNames }));

  useEffect(() => {
    const help = new ScriptHelp(client, scope, () => current().argumentNames);
    const view = new EditorView({
      parent: parent.current ?? undefined,
      doc: current().value,
      extensions: [
        // Its styles are made at run time, and pass the content security policy with the nonce of the page's scripts.
        EditorView.cspNonce.of(document.querySelector<HTMLElement>("script[nonce]")?.nonce ?? ""),
        // The page runs the script on Mod-Enter, so the editor must not add a line for it.
        Prec.highest(
          keymap.of([
            { key: "Mod-Enter", run: () => true },
            { key: "Tab", run: acceptCompletion },
          ]),
        ),
        basicSetup,
        javascript({ typescript: true }),
        autocompletion({ override: [help.complete] }),
        help.hover,
        syntaxHighlighting(classHighlighter),
        EditorView.lineWrapping,
        placeholder("Type tools. to see what you can call"),
        EditorView.contentAttributes.of({ "aria-label": "Script", tabindex: "0" }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (!docChanged) return;
          const text = state.doc.toString();
          reported.current.push(text);
          current().onChange(text);
        }),
        marks.of([]),
      ],
    });
    editor.current = view;
    return () => view.destroy();
  }, [client, scope]);

  useEffect(() => {
    const view = editor.current;
    const isEcho = reported.current.splice(0, reported.current.lastIndexOf(value) + 1).length > 0;
    if (view && !isEcho && !view.state.doc.eq(view.state.toText(value)))
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: value } });
  }, [value]);

  useEffect(() => {
    editor.current?.dispatch({
      effects: marks.reconfigure([lineClass(markedLine, "is-marked"), lineClass(failedLine, "is-failed")]),
    });
  }, [markedLine, failedLine]);

  return <div ref={parent} className="script-editor script-colours" />;
}
