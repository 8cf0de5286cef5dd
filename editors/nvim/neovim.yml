# The globals that selene allows. lua-language-server checks how they are used.
base: lua51
globals:
  vim:
    any: true
  assert:
    any: true
