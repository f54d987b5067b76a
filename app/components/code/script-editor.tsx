import dynamic from "next/dynamic";
import { Loading } from "../states.tsx";
import "./code.css";

/** CodeMirror is large, so it is fetched only when an editor is shown. */
export const ScriptEditor = dynamic(() => import("./code-mirror.tsx").then((module) => module.CodeMirror), {
  ssr: false,
  loading: () => (
    <div className="script-editor">
      <Loading label="Loading the editor" />
    </div>
  ),
});
