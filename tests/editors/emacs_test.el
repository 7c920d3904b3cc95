;;; Drives relay-mode on the model of conftest.py.  -*- lexical-binding: t -*-
(package-initialize)
(require 'relay-mode)

(defun await (what condition)
  (with-timeout (60 (error "No sign of %s" what))
    (while (not (funcall condition)) (accept-process-output nil 0.05))))

(find-file (pop command-line-args-left))
(let ((eglot-sync-connect t)) (apply #'eglot (eglot--guess-contact)))
(flymake-start)

(search-forward "16, 16")
(replace-match "16, 15")
(eglot--signal-textDocument/didChange)
(await "the error" #'flymake-diagnostics)
(cl-assert (= 10 (line-number-at-pos (flymake-diagnostic-beg (car (flymake-diagnostics))))))

(delete-char -1)
(insert "6")
(relay-command "baton.showLlvm")
(await "the generated code" (lambda () (get-buffer "model.ll")))
