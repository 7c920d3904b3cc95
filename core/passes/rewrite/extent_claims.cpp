#include "core/passes/rewrite/extent_claims.h"

#include <algorithm>

#include "core/ir/extent_proofs.h"
#include "core/ops/registry.h"
#include "core/passes/rewrite/bindings.h"
#include "core/support/strings.h"
#include "core/types/infer.h"

namespace baton::passes {
namespace {

/// Gathers the operands of one `check_extents`.
class CheckCall {
 public:
  void add(const Claim& claim, SourceRange range) {
    const Type type = claim.value->type();
    if (type.isTuple() && claim.declared.isTuple()) {
      for (size_t i = 0; i < type.parts().size(); ++i) {
        const Expr field = typed(makeProjection(claim.value, static_cast<int64_t>(i), range));
        add({field, claim.declared.parts()[i], strFormat("field {} of {}", i, claim.subject)}, range);
      }
    }
    if (!type.isTensor() || !claim.declared.isTensor() || !type.dtype().isComputable()) return;
    if (type.isStatic() && claim.declared.isStatic()) return;
    std::vector<AttrValue> extents;
    for (const int64_t dim : claim.declared.shape()) extents.emplace_back(Extent::ofDim(dim).str());
    tensors_.push_back(claim.value);
    shapes_.push_back(AttrValue::list(std::move(extents)));
    subjects_.emplace_back(claim.subject);
  }

  Expr before(const Expr& body, SourceRange range) {
    if (tensors_.empty()) return body;
    const Attrs attrs{{"shapes", AttrValue::list(shapes_)}, {"subjects", AttrValue::list(subjects_)}};
    const Expr call = typed(makeCall("check_extents", {makeTuple(tensors_, range)}, attrs, range));
    return typedLet(typedVar("checked", call->type(), range), call, body);
  }

 private:
  Exprs tensors_;
  std::vector<AttrValue> shapes_;
  std::vector<AttrValue> subjects_;
};

}  // namespace

Type tensorsIn(Type type) {
  if (!type.isTuple()) return type.isTensor() ? type : Type::unknown();
  std::vector<Type> fields = type.parts();
  for (Type& field : fields) field = tensorsIn(field);
  return type.withParts(std::move(fields));
}

Claim claimOf(const Var& var) { return {&var, tensorsIn(var.type()), strFormat("`%{}`", var.name)}; }

bool sharesName(Type type, const ExtentSet& names) {
  const std::vector<Extent> own = outerNamesOf(tensorsIn(type));
  return std::any_of(own.begin(), own.end(), [&](Extent name) { return names.contains(name); });
}

Claims witnessesFor(Type declared, const Witness* witnesses) {
  const std::vector<Extent> wanted = outerNamesOf(declared);
  ExtentSet needed(wanted.begin(), wanted.end());
  Claims claims;
  for (const Witness* witness = witnesses; witness && !needed.empty(); witness = witness->outer) {
    if (!sharesName(witness->var->type(), needed)) continue;
    claims.push_back(claimOf(*witness->var));
    const std::vector<Extent> names = outerNamesOf(claims.back().declared);
    needed.insert(names.begin(), names.end());
    // A name that stands alone is told in full, and may hide another of its spelling.
    forEachOpenExtent(claims.back().declared, [&](Extent extent) { needed.erase(extent); });
  }
  std::reverse(claims.begin(), claims.end());
  return claims;
}

bool isProved(std::vector<ExtentMatch> matches, ExtentBindings bindings) {
  const auto isPlain = [](const ExtentMatch& match) {
    return match.pattern == match.value || match.pattern.isUnknown();
  };
  if (std::all_of(matches.begin(), matches.end(), isPlain)) return true;
  for (size_t i = 0; i < matches.size(); ++i) {
    if (matches[i].value.isUnknown()) matches[i].value = Extent::anonymous(static_cast<int64_t>(i));
  }
  bindings.learn(matches);
  const auto holds = [&](const ExtentMatch& match) {
    return match.pattern.isUnknown() || areEqual(bindings.valueOf(match.pattern), match.value);
  };
  const auto isInRange = [&](Extent pattern) {
    const Extent value = bindings.valueOf(pattern);
    return isNonNegative(value - pattern.range().low) && pattern.range().high >= value.range().high;
  };
  return std::all_of(matches.begin(), matches.end(), holds) &&
         std::all_of(bindings.solved().begin(), bindings.solved().end(), isInRange);
}

bool isProved(Type declared, Type found, const Witness* witnesses) {
  if (declared == found || (declared.isStatic() && found.isStatic())) return true;
  ExtentBindings inScope;
  for (const Claim& witness : witnessesFor(declared, witnesses)) {
    for (const Extent name : outerNamesOf(witness.declared)) inScope.bind(name, name);
  }
  std::vector<ExtentMatch> matches;
  matchExtents(tensorsIn(declared), found, matches);
  return isProved(std::move(matches), std::move(inScope));
}

Expr checkedBefore(const Claims& claims, const Expr& body, SourceRange range) {
  CheckCall call;
  for (const Claim& claim : claims) call.add(claim, range);
  return call.before(body, range);
}

bool claimsOutOfReach(Type declared, Type found) {
  if (declared == found || declared.kind() != found.kind() || declared.parts().size() != found.parts().size())
    return false;
  if (declared.isTuple()) {
    return !std::equal(declared.parts().begin(), declared.parts().end(), found.parts().begin(),
                       [](Type a, Type b) { return !claimsOutOfReach(a, b); });
  }
  if (declared.isTensor()) return false;
  std::vector<ExtentMatch> matches;
  const bool isFunction = declared.is(TypeKind::Function);
  matchExtents(isFunction ? declared.result() : declared, isFunction ? found.result() : found, matches);
  return std::any_of(matches.begin(), matches.end(), [](const ExtentMatch& match) {
    return !match.pattern.isUnknown() && match.pattern != match.value;
  });
}

}  // namespace baton::passes
