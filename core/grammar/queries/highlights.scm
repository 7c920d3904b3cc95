; Where several patterns match a node, the last one wins.

(comment) @comment
(metadata) @comment
(header) @keyword.directive
(string) @string
(number) @number
(index) @number
(any) @number
(meta) @constant.macro
(local) @variable
(graph) @variable
(global) @function
(attribute_name) @property

(parameters (binder (local) @variable.parameter))

((identifier) @constructor
  (#match? @constructor "^[A-Z]"))

(call . (identifier) @function.builtin
  (#match? @function.builtin "^[a-z]"))

(binder (identifier) @type)
(signature (identifier) @type)
(tuple_type (identifier) @type)
(function_type (identifier) @type)
(reference_type (identifier) @type)
(type_application (identifier) @type)
(extent_operation (identifier) @type)
(extent_call (identifier) @type)
(extent_call . (identifier) @function.builtin)
(type_definition (identifier) @type)
(type_parameter (identifier) @type)

((identifier) @boolean
  (#any-of? @boolean "True" "False"))

(attribute (identifier) @constant.builtin
  (#any-of? @constant.builtin "None" "nullptr"))

["def" "fn"] @keyword.function
["let" "type" "extern" "prim" "free_var" "if" "else" "match" "match?" "for" "in" "while" "return"] @keyword

["=" "=>" "->" "+" "-" "*" "/" "%" "<" "<=" ">" ">=" "==" "!="] @operator
["(" ")" "[" "]" "{" "}"] @punctuation.bracket
["," ";" ":"] @punctuation.delimiter
