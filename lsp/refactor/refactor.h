// The refactorings. Each `offer...` adds its actions if they apply to the range.
#pragma once

#include "lsp/refactor/code_action.h"

namespace baton::lsp {

void offerAnnotations(Document& document, SourceRange range, CodeActions& actions);
void offerCuts(Document& document, SourceRange range, CodeActions& actions);
void offerExtraction(Document& document, SourceRange range, CodeActions& actions);
void offerInlining(Document& document, SourceRange range, CodeActions& actions);
void offerRenumbering(Document& document, SourceRange range, CodeActions& actions);
void offerTypeComments(Document& document, SourceRange range, CodeActions& actions);

/// Whether the type is fully known, so that it can be written down.
bool isWritable(Type type);

/// Makes the edits on a copy. Throws `Error` if that has an error which the document has not.
Document tryEdits(Document& document, std::span<const TextEdit> edits);

/// The edits, if `tryEdits` accepts them.
std::vector<TextEdit> verified(Document& document, std::vector<TextEdit> edits);

}  // namespace baton::lsp
