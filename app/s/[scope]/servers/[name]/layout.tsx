import { builtOnce } from "../../../../../server/domain/page-parameters.ts";

export const generateStaticParams = builtOnce("name");
export { default } from "../../../../components/plain-layout.ts";
