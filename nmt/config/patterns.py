"""Regular expressions for string-valued recipe keys, and their descriptions for errors."""

DELIMITER = r'^[^"\r\n]{1,8}$'
TAG = r"^\w[\w-]{0,31}$"
TEST_SET_NAME = r"^\w[\w .+-]{0,63}$"

PATTERN_DESCRIPTIONS = {
    DELIMITER: "1 to 8 characters, with no quotation mark or line break",
    TAG: "one word of up to 32 letters, digits, underscores or inner hyphens",
    TEST_SET_NAME: "up to 64 letters, digits or underscores, with any of ' .+-' after the first",
}
