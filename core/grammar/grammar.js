// Relay text: all that TVM 0.6 to 0.19 prints or reads, and Baton's PrimFuncs and ExternFuncs.
// After a change, run scripts/grammar.sh and commit `src/`.
//
// The rules describe correct programs. Tolerance comes from src/scanner.c: where the next token
// does not fit, it supplies the missing one with no width, or skips the stray one as `unexpected`.

const list = (item) => optional(seq(item, repeat(seq(',', item)), optional(',')));

const binary = (operand, levels) =>
  choice(...levels.map((operators, level) => prec.left(level + 1, seq(operand, operators, operand))));

const LETTER = 'A-Za-z_\\u00C0-\\u1FFF\\u3040-\\uD7FF';
const UNARY = 8;
const POSTFIX = 9;

module.exports = grammar({
  name: 'relay',

  word: ($) => $.identifier,

  extras: ($) => [/[ \t\r\n]/, $.comment, $.unexpected],

  // In the order of `enum Token` in src/scanner.h.
  externals: ($) => [
    $.comment, $.unexpected, $.local, $.global, $.string, $.attribute_name, $.tir_function, $.metadata,
    $._chain_start, $._missing_block, $._end,
    // Never produced: they tell the scanner where it is.
    $._in_signature, $._in_recovery,
    // Lexed by the generated code. The scanner sees whether they fit, and supplies those that are missing.
    $.identifier, $.number, $.graph, $.index, $._loop_variable,
    '(', ')', '[', ']', '{', '}', ',', ';', ':', '=', '=>', '->', '.', '?', '*', 'let', 'if', 'else', 'in',
    'def', 'type', ';;', '%',
  ],

  inline: ($) => [
    $._expression, $._scoped, $._group, $._statement, $._binding, $._type, $._value, $._pattern,
    $._extent, $._scalar, $._loop_statement, $._variable, $._body,
  ],

  rules: {
    source_file: ($) => seq(
      repeat(choice(
        $.header, $.function_definition, $.type_definition, $.prim_definition, $.extern_definition,
        $.tir_definition, $.module_attributes, $._statement,
      )),
      optional($._expression),
      optional($.metadata),
      $._end,
    ),

    header: () => token(prec(1, choice(/#\[[^\]\n]*\]?/, /v\d+\.\d+\.\d+/))),

    // Definitions

    function_definition: ($) => seq('def', $.global, $.signature, $.block),
    extern_definition: ($) => seq('extern', 'def', $.global, $.signature, ';'),
    tir_definition: ($) => seq(optional(seq($.global, '=')), $.tir_function),
    module_attributes: ($) => seq('attributes', '{', repeat(alias($._module_entry, $.entry)), '}'),
    // A value that is no string is whatever text TVM's debugging output gave, to the end of its line.
    _module_entry: ($) => seq($.string, '=', choice($.string, $.identifier)),

    type_definition: ($) => prec.right(seq(
      optional('extern'), 'type', $.identifier, optional($.generics), optional($.constructors),
    )),
    constructors: ($) => seq('{', list($.constructor), '}'),
    constructor: ($) => seq($.identifier, optional($.tuple_type)),

    signature: ($) => seq(optional($.generics), $.parameters, optional(seq('->', $._type))),
    generics: ($) => seq('[', list($.type_parameter), ']'),
    type_parameter: ($) => seq($.identifier, optional(seq(':', $.identifier))),
    parameters: ($) => seq('(', list(choice($.binder, $.attribute)), choice(')', $._in_signature)),
    binder: ($) => prec.right(seq($.local, optional($.dictionary), optional(seq(':', $._type)))),

    // Bindings

    block: ($) => seq('{', repeat($._statement), optional($._expression), '}'),
    _statement: ($) => choice($._binding, $.expression_statement),
    _binding: ($) => choice($.let_binding, $.graph_binding, $.free_variable),
    let_binding: ($) => seq(
      'let', $.binder, '=', choice($._expression, seq($._chain_start, alias($._bound_chain, $.chain))), ';',
    ),
    graph_binding: ($) => seq($.graph, '=', $._expression, ';'),
    free_variable: ($) => seq('free_var', $.binder, ';'),
    expression_statement: ($) => seq($._expression, choice(';', ';;')),

    // Bindings without braces. As the value of a `let` they end at the first expression.
    chain: ($) => seq(repeat1($._statement), $._expression),
    _bound_chain: ($) => seq(repeat1($._binding), $._expression),
    _scoped: ($) => choice($._expression, $.chain),

    // Expressions

    _expression: ($) => choice(
      $.local, $.graph, $.global, $.identifier, $.number, $.meta, $._group, $.call, $.projection,
      $.binary, $.unary, $.dereference, $.function, $.if, $.match, $.block, $.array,
    ),
    _group: ($) => choice($.parenthesized, $.tuple),
    parenthesized: ($) => seq('(', $._scoped, ')'),
    tuple: ($) => seq('(', optional(seq($._scoped, ',', list($._expression))), ')'),
    call: ($) => prec(POSTFIX, seq($._expression, '(', list(choice($._scoped, $.attribute)), ')')),
    projection: ($) => prec(POSTFIX, seq($._expression, '.', $.index)),
    dereference: ($) => prec(POSTFIX, seq($._expression, '^')),
    unary: ($) => prec(UNARY, seq('-', $._expression)),
    binary: ($) => binary($._expression, [
      ':=', choice('==', '!='), choice('<', '<=', '>', '>='), choice('+', '-'), choice('*', '/'),
    ]),
    function: ($) => seq('fn', $.signature, $._body),
    if: ($) => seq('if', $._group, $._body, 'else', choice($._body, $.if)),
    // Supplying only a `{` would make a block of all that follows a half-typed line.
    _body: ($) => choice($.block, alias($._missing_block, $.block)),

    match: ($) => seq(
      choice('match', 'match?'), choice($._group, $.local, $.graph, $.identifier), $.arms,
    ),
    arms: ($) => seq('{', list($.arm), '}'),
    arm: ($) => seq($._pattern, '=>', $._scoped),
    _pattern: ($) => choice($.binder, $.constructor_pattern, $.tuple_pattern),
    constructor_pattern: ($) => seq($.identifier, optional($.tuple_pattern)),
    tuple_pattern: ($) => seq('(', list($._pattern), ')'),

    // Attributes

    attribute: ($) => seq(choice($.attribute_name, $.string), '=', $._value),
    _value: ($) => choice(
      $.number, $.string, $.identifier, $.meta, $.global, $.local, $.any, $.array, $.dictionary, $.record,
      $.value_tuple,
    ),
    array: ($) => seq('[', list($._value), ']'),
    value_tuple: ($) => seq('(', list($._value), ')'),
    dictionary: ($) => seq('{', list(choice($.entry, $._value)), '}'),
    entry: ($) => seq(choice($.attribute_name, $.string, $.number, $.meta), choice('=', ':'), $._value),
    record: ($) => seq($.identifier, '(', list(choice($.attribute, $._value)), ')'),

    // Types. A tensor type is the application of `Tensor` to a tuple of dimensions and a dtype.

    _type: ($) => choice(
      $.identifier, alias($._custom_dtype, $.identifier), $.type_application, $.tuple_type,
      $.function_type, $.reference_type, $.meta, $.number, $.any,
    ),
    type_application: ($) => prec(1, seq($.identifier, '[', list($._type), ']')),
    tuple_type: ($) => seq('(', list(choice($._type, $.extent_operation, $.extent_call)), ')'),
    function_type: ($) => seq('fn', optional($.generics), $.tuple_type, '->', $._type),
    reference_type: ($) => seq('ref', '(', $._type, ')'),
    any: () => '?',

    // A formula among a tensor's dimensions. What it has in parentheses is parsed as a tuple of one.
    _extent: ($) => choice($.identifier, $.number, $.any, $.tuple_type, $.extent_operation, $.extent_call),
    extent_operation: ($) => binary($._extent, [choice('+', '-'), choice('*', '/', '%')]),
    extent_call: ($) => seq($.identifier, '(', list($._extent), ')'),

    // PrimFuncs

    prim_definition: ($) => seq('prim', 'def', $.global, $.signature, $.loop_block),
    loop_block: ($) => seq('{', repeat($._loop_statement), '}'),
    _loop_statement: ($) => choice(
      $.loop, $.loop_while, $.loop_if, $.loop_let, $.loop_share, $.store, $.declaration, $.evaluation, $.return,
    ),
    loop: ($) => seq('for', $._variable, 'in', $._scalar, $.loop_block),
    loop_while: ($) => seq('while', alias($._scalar_group, $.parenthesized), $.loop_block),
    loop_if: ($) => seq(
      'if', alias($._scalar_group, $.parenthesized), $.loop_block,
      optional(seq('else', choice($.loop_block, $.loop_if))),
    ),
    loop_let: ($) => seq('let', $._variable, '=', $._scalar, ';'),
    loop_share: ($) => seq($._variable, '=', $._scalar, ';'),
    store: ($) => seq($.element, '=', $._scalar, ';'),
    declaration: ($) => seq($.identifier, $._variable, optional(seq(':', $.buffer_type)), ';'),
    buffer_type: ($) => seq($.identifier, '[', list($._scalar), ']'),
    evaluation: ($) => seq(alias($._scalar_call, $.call), ';'),
    return: ($) => seq('return', choice($._variable, alias($._results, $.tuple)), ';'),
    _results: ($) => seq('(', list($._variable), ')'),

    _scalar: ($) => choice(
      $._variable, $.number, $.identifier, $.string, $.element,
      alias($._scalar_group, $.parenthesized), alias($._scalar_call, $.call),
      alias($._scalar_unary, $.unary), alias($._scalar_binary, $.binary),
    ),
    _variable: ($) => alias($._loop_variable, $.local),
    element: ($) => seq($._variable, '[', list($._scalar), ']'),
    _scalar_group: ($) => seq('(', $._scalar, ')'),
    _scalar_call: ($) => seq($.identifier, '(', list($._scalar), ')'),
    _scalar_unary: ($) => prec(UNARY, seq(choice('-', '!'), $._scalar)),
    _scalar_binary: ($) => binary($._scalar, [
      '||', '&&', choice('==', '!='), choice('<', '<=', '>', '>='), choice('+', '-'), choice('*', '/'),
    ]),

    // Tokens

    // Suffixes are checked later. Any letters may follow, as in the address of `Target(id=55a5f0)`.
    number: () => token(choice(/-*\d+(\.\d*)?([eE][+-]\d+)?\w*/, /-*(inf|nan)f(16|32|64)?/)),
    index: () => /\d+/,
    graph: () => /%\d+/,
    meta: () => /meta\[[^\]\n]*\]\[\d+\]/,
    _custom_dtype: () => /custom\[\w+\]\d\w*/,
    _loop_variable: () => new RegExp(`%[${LETTER}0-9][${LETTER}0-9.]*`),
    identifier: () => new RegExp(`[${LETTER}]([${LETTER}0-9.]|::|[-/][A-Za-z])*`),
  },
});
