import { builtOnce } from "../../../../server/domain/page-parameters.ts";

export const generateStaticParams = builtOnce("session");
export { default } from "../../../components/plain-layout.ts";
