// For the CLI only: exporting a judged row, and checking its deployment.
export { steer } from "../interventions/intervention.js";
export { wrap } from "../report/terminal/layout.js";
export { type Card, cardOf, decodeCard, encodeCard, resultOf } from "../ship/card.js";
export { CARD_MARK, describeCard, describeStanding, renderCard } from "../ship/card-text.js";
export { askQuestions, askQuiz, describeSurvival, type Survival, survivalOf } from "../ship/deployment.js";
export { hookFiles } from "../ship/hook.js";
export { describeProof, FailedProof, type Proof, prepareProof } from "../ship/proof.js";
export { chooseRow, openShipment, type RowChoice, type Shipment, weightChangeOf } from "../ship/shipment.js";
